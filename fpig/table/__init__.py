"""Tables: reading and writing files, column types, and bins."""
