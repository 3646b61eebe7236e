import json

import pytest


def test_node_group_is_behind_the_ready_node(aws, kubectl):
    eks = aws("eks")
    [cluster] = eks.list_clusters()["clusters"]
    [group] = eks.list_nodegroups(clusterName=cluster)["nodegroups"]
    [node] = json.loads(kubectl("get", "nodes", "-o", "json"))["items"]

    assert node["metadata"]["labels"]["eks.amazonaws.com/nodegroup"] == group
    assert [c["status"] for c in node["status"]["conditions"] if c["type"] == "Ready"] == ["True"]


def test_cluster_with_a_node_group_cannot_be_deleted(account, aws):
    eks = aws("eks")
    [cluster] = eks.list_clusters()["clusters"]

    assert aws("sts").get_caller_identity()["Account"] == account
    with pytest.raises(eks.exceptions.ResourceInUseException):
        eks.delete_cluster(name=cluster)
