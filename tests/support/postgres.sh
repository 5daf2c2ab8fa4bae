#!/bin/bash
# postgres.sh FOLDER PORT [OPTION...] runs a private PostgreSQL until its standard input closes, so
# it cannot outlive the test. Each line of input restarts it as after a crash. The user "rota" needs
# no password. With an empty PORT, it listens on a socket in FOLDER only. With PRIMARY_PORT set, it
# is a standby of the server on that port.
set -eu
folder=$1 port=$2
shift 2
PATH=$PATH:/usr/sbin:$(pg_config --bindir)
cd "$folder"

# PostgreSQL refuses to run as root.
as_owner=()
if [ "$(id -u)" = 0 ]; then
  chown postgres .
  as_owner=(runuser -u postgres --)
fi
control() { "${as_owner[@]}" pg_ctl --pgdata=data --log=log --silent "$@" </dev/null; }

if [ "${PRIMARY_PORT:-}" ]; then
  "${as_owner[@]}" pg_basebackup --pgdata=data --username=rota --host=127.0.0.1 \
    --port="$PRIMARY_PORT" --write-recovery-conf --checkpoint=fast --no-sync
else
  "${as_owner[@]}" initdb --pgdata=data --username=rota --auth=trust --encoding=UTF8 --locale=C \
    --no-sync >/dev/null
fi
trap 'control --mode=immediate stop' EXIT
control --options="-k '$folder' -p ${port:-5432} -h '${port:+127.0.0.1}' $*" start
echo started
while read -r; do
  control --mode=immediate restart
  echo started
done
