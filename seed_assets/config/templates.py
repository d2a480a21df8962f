"""How a placeholder is written: `{name}` or `{name:format}`."""

import re

PLACEHOLDER = re.compile(r"""\{([^\W_][^{}:"'\n]*)(?::([^{}\s][^{}\n]*))?\}""")
DATE_FORMAT = re.compile(r"epoch|epoch_ms|.*%.*")
NUMBER_FORMAT = re.compile(r"0\d{1,2}d?|d")
