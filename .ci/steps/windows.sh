#!/usr/bin/env bash
# Windows under Wine: the pinned jobs and commands, and what is different there.
set -euo pipefail
# shellcheck source=.ci/cross-tools
source .ci/cross-tools

target=x86_64-pc-windows-gnu
compiler=x86_64-w64-mingw32-gcc
# Building the standard library leaves out these two objects, which hold nothing on x86-64.
startup=$TOOLS/rust-$OLDEST_RUST/lib/rustlib/$target/lib
mkdir -p "$startup"
for object in rsbegin rsend; do
    $compiler -c -o "$startup/$object.o" -x c /dev/null
done
# As variables, these reach the layer's own build.
RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind cross build $target
built=$TOOLS/cross/$target/cross
for library in libstdc++-6 libgcc_s_seh-1 libwinpthread-1; do
    cp "$($compiler -print-file-name=$library.dll)" "$built"
done
# Rust's standard library needs this function, which Debian's Wine lacks.
$compiler -shared -o "$built/bcryptprimitives.dll" -x c - -ladvapi32 <<'C'
unsigned char SystemFunction036(void *bytes, unsigned long count);
__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count); }
C

export WINEPREFIX=$TOOLS/wine WINEDEBUG=-all LANG=C.UTF-8
scratch=$(mktemp --directory)
trap 'wineserver --kill; rm -rf "$scratch"' EXIT
mkdir -p "$WINEPREFIX"
wineserver --persistent
wine wineboot --init >/dev/null 2>&1
in_wine=$TOOLS/spvray-windows
printf '#!/bin/sh\nexec wine "%s" "$@"\n' "$built/spvray.exe" >"$in_wine"
chmod +x "$in_wine"
hold_to_pins "$in_wine" outputs:: commands::
hold_to_gallery "$in_wine"

cp -r tests/scenes "$scratch/my scénes"
ln -sfn "$scratch" "$WINEPREFIX/dosdevices/s:"
cd "$scratch"
job='S:\my scénes\sign.toml'

echo "Drives and backslashes; a second run replaces the files, and no run replaces a job."
"$SPVRAY" run "my scénes/sign.toml" --out native
for _ in 1 2; do
    "$in_wine" run "$job" --out 'S:\out\new'
done
diff --recursive native out/new
status=0
"$in_wine" test "$job" --junit 's:/MY SCÉNES/Sign.toml' || status=$?
test $status = 2
"$in_wine" test "$job" --coverage lcov.info
grep --fixed-strings --line-regexp 'SF:my scénes/paint.rchit' lcov.info

echo "The debugger reads lines that end in CRLF, and draws on a console."
printf 'break paint.rchit:12\r\ncontinue\r\nprint payload.colour.y\r\n' | "$in_wine" debug "$job" --at 4,4 | grep '= 0.5'
script --quiet --return --command "'$in_wine' explain '$job' --at 4,4" /dev/null </dev/null | grep '└─'

echo "An editor gets paths as it gave them."
request() {
    local text
    text=$(jq --null-input --compact-output --ascii-output --arg job "$job" "{ seq: 1, type: \"request\", $1 }")
    printf 'Content-Length: %d\r\n\r\n%s' ${#text} "$text"
}
# shellcheck disable=SC2016
{
    request 'command: "initialize", arguments: { adapterID: "spvray" }'
    request 'command: "launch", arguments: { job: $job, at: [4, 4], stopOnEntry: true }'
    request 'command: "configurationDone"'
    request 'command: "stackTrace", arguments: { threadId: 1 }'
    request 'command: "disconnect"'
} | "$in_wine" dap | grep --only-matching --extended-regexp '"path":"[SZ]:[^"]*my scénes\\\\camera.rgen"'

echo "The layer loads, answers the loader, and stays. Wine's own loader takes no layers."
"$in_wine" capture --print-env --out captures
$compiler -o load.exe -x c - <<'C'
#include <windows.h>
int main(void) {
    struct { int type; void *next; unsigned version; void *functions[3]; } offer = { 1, 0, 2 };
    HMODULE layer = LoadLibraryA("captures\\.layer\\spvray_layer.dll");
    int (*negotiate)(void *) = (void *)GetProcAddress(layer, "vkNegotiateLoaderLayerInterfaceVersion");
    return !negotiate || negotiate(&offer) || !offer.functions[1] || !FreeLibrary(layer) || !GetModuleHandleA("spvray_layer.dll");
}
C
cp "$built/bcryptprimitives.dll" .
wine load.exe
