"""Where the table is in a sheet that a person laid out: its header, its data and the rest."""
