"""The history store: a folder of Parquet files that any number of writers and readers share."""
