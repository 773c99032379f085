export default {
  title: "VitePress",
  head: [
    [
      "script",
      {
        src: "/kubepen/kubepen-example.js",
        defer: "",
        "data-shell": "",
        "data-mirror": "https://project.example/examples/=/examples/",
      },
    ],
  ],
};
