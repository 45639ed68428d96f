"""The data: seeded fleets and one real one, as Parquet and as request bodies."""
