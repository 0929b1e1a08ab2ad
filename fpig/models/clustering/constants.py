"""The numbers that steer the default clustering, each with its reason.

Those that weigh the columns come before the clustering, and are in `feature_weights`.
"""

# The feature space.
CATEGORY_WEIGHT = 0.5  # Levels always stand apart, so at full weight they decide alone.
AXES = 20  # A Gaussian's cost grows with the square of this.
AXES_ROWS = 4000  # Leading axes settle long before the whole sample is read.
IMPUTING_ROUNDS = 3  # Gaps need only leave the mean, not reach a fixed point.
LEAST_FLOOR = 0.01  # Of a column's variance: no cluster is thinner than a few bins.
FLOOR_OF_TIES = 0.8  # Times the chance of a tie: a Gaussian must not collapse on one value.

# The coreset.
SEARCH_ROWS = 1000  # Neighbours and Ward's tree cost the square of this.
SEARCH_ROWS_PER_CLUSTER = 15  # A row's neighbours should fit within its cluster.
LANDMARKS = 48  # Enough to cover the large clusters, and too few to cover the rare.
POORLY_COVERED_SHARE = 0.08  # Of the coreset, kept for rows that may be rare clusters.

# Similar rows.
NEIGHBOURS = 10  # The usual number for spectral clustering.
SPECTRAL_STARTS, KMEANS_STARTS = 2, 4  # Three kinds of start already cover each other.
KERNEL_WIDTH = 1.5  # In deviations; wide, as a pair multiplies two kernels.
UNEQUAL_LEVELS = 0.4  # So that a category parts rows about as much as a number does.

# Expectation-maximisation.
SEARCH_ROUNDS = {"graph": 2, "gaussian": 5}  # Starts are good; more rounds gained nothing.
FINAL_ROUNDS = 6  # On the whole sample, which costs up to 20 times more a round.
EM_TOLERANCE = 2e-3  # The share of weight that may still be moving.
LEAST_MOVED_ROWS = 0.75  # In a small table, stop once less than one row moves.
HEAVY_TAILS = 3.0  # Times a Gaussian's variance of squared distances.
MOST_OWN_COVARIANCE = 0.6  # The rest is pooled, or a wide cluster would swallow a narrow one.
LEAST_FLOOR_PORTION = 0.03  # Tight clusters shrink the floor, but never to nothing.

# The number of clusters.
MOST_FOUND = 300  # The coreset has about three rows for each.
ROWS_PER_CLUSTER = 3  # Fewer are no cluster.
LADDERS = (  # Steps of a fifth: scores of nearer sizes differ only by chance.
    (2, 3, 4, 5, 6, 7, 8, 10, 12),
    (14, 17, 20, 24, 29),
    (35, 42, 50, 60),
    (72, 86, 100),
)
FULLY_SEARCHED = 12  # Past this, one start serves: six would take seconds.
NATURAL_SIZES = 2  # Ward's cleanest breaks find the sizes that a ladder steps over.
ISOLATED = 0.02  # Of a cluster's neighbour links, those that may leave it.
FEW_TIES = 0.1  # With more, equal values isolate rows without any gap between them.
ABOUT_AS_GOOD = 0.85  # Of the best score: such a size is named, and the ladder goes on.

# The consensus of runs, where the number of clusters is chosen.
CONSENSUS_RUNS = 7  # Nine were no steadier.
AGREEING_RUNS = 3  # So many alike settle it, which spares a clear table the rest.
SAME_PARTITION = 0.9  # In ARI: only rows on the borders differ.
CONTENDING = 0.7  # Of the best score: a subsample hardly lifts a lower size to the top.

# Whether there are clusters.
BEYOND_CHANCE = 1.5  # In deviations, past the greatest that so many pairs show by chance.
SURE = 2.33  # In deviations: one false alarm in 100 for each test of one cloud.
MANY_TIES = 0.3  # The chance of a tie from which a number acts as a category.
CLOUD_ROWS = 2000  # More would reject a cloud for faults too slight to be clusters.
CLOUD_AXES = 8  # Skewness has a term for each three axes, and loses its power with more.
LEAST_VARIANCE = 0.03  # A thinner axis shows the bins' rounding.
ROWS_TO_NORMALISE = 1500  # With fewer, normal scores hide real clusters too.
TOO_FEW_TO_TEST = 80  # So few rows pass no test, and must be plain to see instead.
PLAIN_SILHOUETTE = 0.7  # Kaufman and Rousseeuw's "strong structure".

# Small far clusters.
FAR_LEAST_ROWS = 6  # Fewer are outliers.
FAR_GREATEST_SHARE = 0.01  # A larger cluster counts enough in the ordinary search.
FAR_GAP_RATIO = 1.5  # The gap must be plainly wider than the cluster's radius.
FAR_LEAST_SCATTER = 0.02  # A nearly constant column must not become the only one.
FAR_SURPRISE = 15.0  # In nats: the thinning tails of skewed columns stay below it.
FAR_WIDEST = 6.0  # Times the usual radius; wider rows are scattered outliers.
FAR_MISSES = 6  # Each costs a pass over the sample.
FAR_MOST_FOUND = 12  # More are the table's ordinary clusters.

# Shapes.
SHAPE_ROWS = 2500  # The spanning tree costs the square of this.
SHAPE_LEAST_ROWS = 60  # Fewer trace no shape.
SHAPE_TIES = 0.06  # A column of fewer values is too coarse to draw a shape.
SHAPE_SEARCHED_COLUMNS = 64  # Each pair of them is tested on a fine grid.
CORE_NEIGHBOUR = 5  # As in HDBSCAN: fewer rows make no bridge, and no cluster.
SMALL_PART = 15  # A part of so many rows counts half, as its density is uncertain.
DEEP_GAP = 0.7  # In nats of density; a cloud's own gaps stay below it.
SURE_GAP = 1.1  # A thin curve's own gaps stay below this. Beside far deeper ones it is asked.
NOISE_BESIDE_SHAPES = 0.05  # In so few dimensions, even a little noise blurs small clusters.
LEAST_SHAPE = 0.05  # Of the mean size: a smaller part with hardly a gap is a stray tail.
DEEP_BORDER = 0.45  # In nats: a mixture's border this far below its clusters is real.
BETTER_CUT = 0.7  # Mixtures draw truer borders, so a tree must cut clearly less.
GRID_CELLS = {2: 128, 3: 40}  # Along each column of a pair, and of a triple.

# Following an earlier model.
FOLLOWING_ROUNDS = 2  # Of EM: the borders move to the new rows, and do not wander off.
FOLLOWED_SHARE = 0.95  # Where EM moves more rows than this leaves, the tables alone are refitted.
CLEARLY_BETTER = 1.15  # Times the earlier clusters' score: near ties must not renumber rows.
SAME_CLUSTER = 0.5  # Of its rows, and of a column's values: below it, a cluster has dissolved.
COMPARED_TRAITS = 5  # As many as a report shows.

# How far to trust the result.
RESAMPLES = 8  # The mean Jaccard index is then good to about 0.05.
RESAMPLED_ROWS = 80_000  # In all resamples together: a large sample varies little.
RESAMPLED_CLUSTERS = 240  # In all resamples together, so that hundreds do not take minutes.
RESAMPLE_SHARE = 0.8  # Of the rows; a bootstrap's 63% would tear thin shapes.
STABLE = 0.75  # Hennig's mark of a valid, stable cluster.
LEAST_SILHOUETTE = 0.25  # Kaufman and Rousseeuw's "no substantial structure".
