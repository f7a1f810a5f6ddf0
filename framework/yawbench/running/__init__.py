"""Running stages over many photographs: shared work once, cached, on every core or on a cluster."""
