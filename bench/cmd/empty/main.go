// Empty is the least that a Go program can take to start.
package main

func main() {}
