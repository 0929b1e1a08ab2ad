import numpy as np

from fpig.reports.charts import cluster_map


def test_names_of_clusters_that_share_a_place_get_a_line_each():
    points = np.array([[0, 0], [5, 5], [5, 5], [5, 5], [9, 9]], dtype=float)
    clouds = cluster_map(points, np.arange(5), ["north", "east", "south", "west", "isle"]).clouds
    assert np.diff(sorted(cloud.y for cloud in clouds[1:4])).min() >= 15
