# shellcheck shell=bash source-path=SCRIPTDIR
source ./leap.sh

for case in 2024:yes 2023:no 1900:no 2000:yes; do
  year=${case%:*} expected=${case#*:} actual=no
  is_leap_year "$year" && actual=yes
  if [[ $actual != "$expected" ]]; then
    echo "FAIL: is $year a leap year? Expected $expected, got $actual."
    exit 1
  fi
done
echo "all tests pass"
