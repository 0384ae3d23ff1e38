# shellcheck shell=bash

# Succeeds if the year $1 has a 29 February.
is_leap_year() {
  (($1 % 4 == 0 && $1 % 100 != 0))
}
