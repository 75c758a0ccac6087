# Swift: a proxy with Keystone's tokens, before one server each for accounts, containers and objects.

SWIFT_STORAGE=(account:26202 container:26201 object:26200)

# start_swift_server NAME PORT TEMPLATE
start_swift_server() {
  local SWIFT_SERVER=$1 SWIFT_PORT=$2
  render swift-server.conf "$3" >"$ETC/swift-$1.conf"
  start "swift-$1" python3 -m fakes.launch "swift-$1" "swift.${1/object/obj}.server" "$ETC/swift-$1.conf" --verbose
}

start_swift() {
  local server
  mkdir -p /etc/swift "$STATE/swift/disk"
  render swift.conf >/etc/swift/swift.conf
  once swift-rings logged swift python3 -m fakes.rings "$STATE/swift" "${SWIFT_STORAGE[@]}"
  for server in "${SWIFT_STORAGE[@]}"; do start_swift_server "${server%:*}" "${server#*:}" swift-storage.conf; done
  start_swift_server proxy "${SWIFT##*:}" swift-proxy.conf
}

await_swift() {
  local server
  for server in "${SWIFT_STORAGE[@]}"; do await "swift-${server%:*}" port_open "${server#*:}"; done
  await swift-proxy answers "$SWIFT/healthcheck"
}
