"""memkit for LlamaIndex."""
