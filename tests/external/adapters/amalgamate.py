"""Prints Catch2 v3's test macros as one header, as its catch_amalgamated.hpp has them.

Usage: amalgamate.py INCLUDE-FOLDER
"""

import pathlib
import re
import sys

seen = set()


def paste(name):
    if name in seen:
        return ""
    seen.add(name)
    text = pathlib.Path(sys.argv[1], name).read_text()
    return re.sub(r"^# *include <(catch2/.*)>.*$", lambda found: paste(found[1]), text, flags=re.M)


print("#define CATCH_AMALGAMATED_HPP_INCLUDED")
print(paste("catch2/catch_test_macros.hpp"))
