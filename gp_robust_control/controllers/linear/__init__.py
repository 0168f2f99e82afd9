"""The linear model and law that the baseline and the robust controller share."""
