#!/bin/bash
# Make a Debian package of what `make install` has put under WORK/debian/tmp.
# Usage: deb.sh WORK MAJOR VERSION OUTPUT_FOLDER
set -euo pipefail
umask 022

work=$1 major=$2 version=$3 output=$4
package=postgresql-$major-schema-registry
root=$work/debian/tmp
library=usr/lib/postgresql/$major/lib/schema_registry.so
docs=$root/usr/share/doc/$package

if [[ ! -f $root/$library ]]; then
	echo "A Debian package must be built for Debian's PostgreSQL." \
		"Set PG_CONFIG=/usr/lib/postgresql/$major/bin/pg_config." >&2
	exit 1
fi

strip --strip-unneeded "$root/$library"
chmod 644 "$root/$library"
install -D -m 644 LICENSE "$docs/copyright"
install -D -m 644 -t "$docs/docs" docs/*.md
install -m 644 ./*.md "$docs"
install -d "$root/DEBIAN"

# dpkg's tools read their input from ./debian.
sed "s/@MAJOR@/$major/g" packaging/control.in >"$work/debian/control"
cat >"$work/debian/changelog" <<END
schema-registry ($version-1) unstable; urgency=medium

  * See CHANGELOG.md.

 -- $(sed -n 's/^Maintainer: //p' packaging/control.in)  $(date -R)
END
gzip -9n <"$work/debian/changelog" >"$docs/changelog.Debian.gz"
(
	cd "$work"
	dpkg-shlibdeps "debian/tmp/$library"
	dpkg-gencontrol
)
(cd "$root" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
chmod -R u=rwX,go=rX "$root"
dpkg-deb --root-owner-group --build "$root" "$output"
