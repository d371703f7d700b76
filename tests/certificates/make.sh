#!/bin/sh
# Makes the throwaway authority and certificate for the tests. They protect nothing.
set -eu
new="faketime 2020-01-01 openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 36500"
$new -subj "/CN=lenore test authority" -keyout authority-key.pem -out authority.pem
$new -subj "/CN=localhost" -keyout key.pem -out localhost.pem \
    -CA authority.pem -CAkey authority-key.pem \
    -addext "subjectAltName=DNS:localhost,IP:127.0.0.1" -addext "basicConstraints=CA:FALSE"
rm authority-key.pem
