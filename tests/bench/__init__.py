"""freshet beside its peers, in one run and under one load. Start it with `make bench`."""
