"""Tests with the official Python client. Each starts from cluster.yaml:

    kubepen api -f cluster.yaml -- pytest
"""

import pytest
from kubernetes import client, config, watch


@pytest.fixture
def core():
    with config.new_client_from_config(context="kubepen") as api:
        yield client.CoreV1Api(api)
        api.call_api("/_kubepen/reset", "POST", auth_settings=["BearerToken"])


@pytest.mark.parametrize("colour", ["blue", "green"])
def test_a_change_reaches_a_watch(core, colour):
    before = core.list_namespaced_config_map("shop")
    assert [item.data for item in before.items] == [{"colour": "red"}]

    core.patch_namespaced_config_map("settings", "shop", {"data": {"colour": colour}})
    events = watch.Watch().stream(core.list_namespaced_config_map, "shop", resource_version=before.metadata.resource_version)
    assert next(events)["object"].data == {"colour": colour}


def test_a_stale_write_is_refused(core):
    settings = core.read_namespaced_config_map("settings", "shop")
    core.patch_namespaced_config_map("settings", "shop", {"data": {"colour": "blue"}})
    with pytest.raises(client.ApiException) as refusal:
        core.replace_namespaced_config_map("settings", "shop", settings)
    assert refusal.value.status == 409
