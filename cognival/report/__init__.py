"""One report model, laid out as HTML or PDF."""
