# NVIDIA's real driver, in a guest without a GPU. tests/lab/nvidia/no_gpu.c says what is played.

# load_driver [played]
load_driver() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<<'"$E2E/../lab/nvidia/load" "$NVIDIA_DRIVER" '"$*"
}

# with_xids <<'EOF': as `there`, with `xid NUMBER OWNER TEXT` and some texts at hand.
with_xids() {
	cat - <(cat <&4) <<-'EOF' | there
		xid() { echo "$1|$2|$3" >/proc/raise_xid; }
		mmu_fault() {
			echo "Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS GPCCLIENT_T1_8 faulted @ $1." \
				"Fault is of type FAULT_PDE ACCESS_TYPE_VIRT_WRITE"
		}
		null_write=$(mmu_fault 0x0_00000000)
		unknown="pid='<unknown>', name=<unknown>, "
	EOF
} 4<&0
