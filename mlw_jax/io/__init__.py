"""From bytes to rows of cells: packing, dialects and workbooks."""
