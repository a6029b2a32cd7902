"""Freshdex against LangChain and LlamaIndex: `python -m ops.speed --help`."""
