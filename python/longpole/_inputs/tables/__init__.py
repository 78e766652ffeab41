"""The one reader of tables: text, Parquet, and arrays in memory."""
