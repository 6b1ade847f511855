//go:build !linux

package roomy

func adviseHuge([]byte) {}
