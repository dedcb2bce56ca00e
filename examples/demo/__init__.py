"""What a scaler reads from Prometheus and from freshet while a fleet has a bad minute."""
