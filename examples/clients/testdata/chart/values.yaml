colour: red
replicas: 2
