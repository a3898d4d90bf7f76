"""memkit for LangChain."""
