package template

import (
	"math/big"
	"net/netip"
	"strconv"
)

const maxBlocks = 256

// cidr is Fn::Cidr. Its arguments are a block, how many to cut from it, and optionally how many host bits each has.
func cidr(arguments []string) ([]string, error) {
	block, err := netip.ParsePrefix(arguments[0])
	if err != nil {
		return nil, functionError("Fn::Cidr cannot read the block %q.", arguments[0])
	}
	count, err := strconv.Atoi(arguments[1])
	if err != nil || count < 1 || count > maxBlocks {
		return nil, functionError("The count of Fn::Cidr must be from 1 to %d.", maxBlocks)
	}
	width, hostBits := block.Addr().BitLen(), 8
	if block.Addr().Is6() {
		hostBits = 64
	}
	if len(arguments) > 2 {
		hostBits, err = strconv.Atoi(arguments[2])
	}
	spare := width - block.Bits() - hostBits
	if err != nil || hostBits < 0 || spare < 0 || spare < 8 && count > 1<<spare {
		return nil, functionError("Fn::Cidr cannot cut %d blocks of that size from %s.", count, block)
	}
	at := new(big.Int).SetBytes(block.Masked().Addr().AsSlice())
	step := new(big.Int).Lsh(big.NewInt(1), uint(hostBits))
	blocks := make([]string, count)
	for i := range blocks {
		address, _ := netip.AddrFromSlice(at.FillBytes(make([]byte, width/8)))
		blocks[i] = netip.PrefixFrom(address, width-hostBits).String()
		at.Add(at, step)
	}
	return blocks, nil
}
