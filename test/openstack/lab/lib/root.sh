# Makes the lab's own Debian 13 in $ROOT, and enters it. Only this part runs on the host's programs.

SUITE=trixie
KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# The host's first source of Debian itself, unless LAB_MIRROR names another.
debian_mirror() {
  if [[ -n ${LAB_MIRROR:-} ]]; then echo "$LAB_MIRROR"; return; fi
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' 2>/dev/null |
    awk '!found && $1 ~ /^(bookworm|trixie|forky|stable|testing|sid)$/ && $2 ~ /^https?:/ { found = $2 }
      END { print found ? found : "http://deb.debian.org/debian" }'
}

# debootstrap reads no apt configuration, so the proxies travel in the environment.
export_apt_proxies() {
  local http='' https=''
  eval "$(apt-config shell http Acquire::http::Proxy https Acquire::https::Proxy)"
  if [[ $http == *://* ]]; then export http_proxy=$http; fi
  if [[ $https == *://* ]]; then export https_proxy=$https; fi
}

# fetch_debootstrap FOLDER: unpacks it there, with package lists of its own, so the host gains no package.
fetch_debootstrap() {
  local apt=(apt-get -q -o "Dir::Etc::SourceList=$1/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1" -o Acquire::Languages=none -o APT::Sandbox::User=root)
  mkdir -p "$1"/{lists,archives}/partial
  echo "deb [signed-by=$KEYRING] $(debian_mirror) $SUITE main" >"$1/sources.list"
  "${apt[@]}" update
  (cd "$1" && "${apt[@]}" download debootstrap && dpkg-deb --extract debootstrap_*.deb .)
}

create_root() {
  local tools=$LAB_HOME/debootstrap
  [[ -e $KEYRING ]] || die "install needs apt and the package debian-archive-keyring"
  rm -rf --one-file-system "$ROOT" "$tools"
  fetch_debootstrap "$tools"
  mkdir -p "$ROOT/etc/dpkg/dpkg.cfg.d"
  cp "$LAB_DIR/conf/dpkg.cfg" "$ROOT/etc/dpkg/dpkg.cfg.d/lab"
  DEBOOTSTRAP_DIR=$tools/usr/share/debootstrap unshare --mount --propagation private \
    "$tools/usr/sbin/debootstrap" --variant=minbase --keyring="$KEYRING" "$SUITE" "$ROOT" "$(debian_mirror)"
  rm -rf "$tools"
  touch "$ROOT/.complete"
}

# Lets apt in the root reach the mirror as the host's does.
share_network_settings() {
  local file
  for file in /etc/{hosts,resolv.conf,ssl/certs/ca-certificates.crt}; do
    if [[ -e $file ]]; then install -D -m 644 "$file" "$ROOT$file"; fi
  done
  apt-config dump | { grep -iE '^Acquire::(https?::|Check-|Retries)' || true; } >"$ROOT/etc/apt/apt.conf.d/host"
}

prepare_root() {
  export_apt_proxies
  [[ -e $ROOT/.complete ]] || create_root
  share_network_settings
}

# write_client NAME COMMAND: lets tests and people call one of the lab's clients from their PATH.
write_client() {
  mkdir -p "$LAB_HOME/bin"
  printf '#!/usr/bin/env bash\nLAB_HOME=%q exec %q %s "$@"\n' "$LAB_HOME" "$LAB_DIR/lab" "$2" >"$LAB_HOME/bin/$1"
  chmod +x "$LAB_HOME/bin/$1"
}

# enter_root ARGUMENT...: goes on as `lab ARGUMENT...` in the root, where LAB_HOME has the same path.
# The mounts exist only for the lab's processes, so removing LAB_HOME cannot reach through them.
enter_root() {
  local name kept=(PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 "LAB_HOME=$LAB_HOME" LAB_INSIDE=true "SECONDS=$SECONDS")
  for name in $(compgen -e); do
    if [[ $name =~ ^(OS_.*|(https?|no)_proxy)$ ]]; then kept+=("$name=${!name}"); fi
  done
  [[ -e $ROOT/.complete ]] || die "there is no lab in $LAB_HOME; run 'lab install'"
  mkdir -p "$ROOT$LAB_HOME" "$ROOT/opt/lab"
  # shellcheck disable=SC2016
  exec unshare --mount --propagation private bash -ec '
    root=$1 source=$2
    shift 2
    mount -t proc proc "$root/proc"
    mount --rbind /dev "$root/dev"
    mount --bind "$LAB_HOME" "$root$LAB_HOME"
    mount --bind -o ro "$source" "$root/opt/lab"
    exec chroot "$root" "$@"' - "$ROOT" "$LAB_DIR" /usr/bin/env -i "${kept[@]}" /opt/lab/lab "$@"
}
