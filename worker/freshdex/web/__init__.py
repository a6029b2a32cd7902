"""What `freshdex serve` offers over HTTP: the API, the metrics and the inspector."""
