"""Runs a Pod's script, and a command beside it, with the official Python client."""

from kubernetes import client, config
from kubernetes.stream import stream


def test_a_container_has_a_log_and_runs_a_command():
    with config.new_client_from_config(context="kubepen") as api:
        core = client.CoreV1Api(api)

        def control(method, route, body=None):
            api.call_api("/_kubepen/" + route, method, body=body, auth_settings=["BearerToken"])

        control("PUT", "controllers", {"mode": "all"})
        try:
            control("GET", "settled")
            container = {"name": "c", "image": "busybox", "command": ["sh", "-c", "echo started; sleep 1d"]}
            core.create_namespaced_pod("shop", {"metadata": {"name": "till"}, "spec": {"containers": [container]}})
            control("GET", "settled")
            assert core.read_namespaced_pod_log("till", "shop", _preload_content=False).data == b"started\n"
            assert int(core.read_node("node-1").status.capacity["pods"]) >= 1000

            session = stream(core.connect_get_namespaced_pod_exec, "till", "shop",
                             command=["sh", "-c", "hostname; exit 5"], stdout=True, stderr=True, _preload_content=False)
            session.run_forever(timeout=60)
            assert (session.read_stdout(), session.returncode) == ("till\n", 5)
        finally:
            control("PUT", "controllers", {"mode": "lifecycle"})
            control("POST", "reset")
