"""The Feature Pair Index Graph: counts, export and drawing."""
