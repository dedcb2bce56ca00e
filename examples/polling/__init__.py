"""The polling experiment: what an autoscaler gains by polling faster than the scrapes."""
