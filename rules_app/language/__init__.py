"""What lessons mean, as plain functions. Only `encoders`, `groups` and `grouping` need numpy."""
