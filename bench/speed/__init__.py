"""The proxy's speed and memory, as ratios from one alternating run."""
