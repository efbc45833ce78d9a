// Goroutines that allocate through cgo while the runtime preempts them, and a child process.
package main

// #include <stdlib.h>
// #include <string.h>
// static size_t churn(size_t bytes) {
//   char* volatile block = malloc(bytes + 1);
//   memset(block, 'x', bytes);
//   block[bytes] = 0;
//   size_t length = strlen(block);
//   free(block);
//   return length;
// }
import "C"

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

func main() {
	sums := make(chan int)
	for worker := 0; worker < 32; worker++ {
		go func() {
			sum := 0
			for bytes := 0; bytes < 5000; bytes++ {
				sum += int(C.churn(C.size_t(bytes)))
			}
			runtime.GC()
			sums <- sum
		}()
	}
	total := 0
	for worker := 0; worker < 32; worker++ {
		total += <-sums
	}
	output, err := exec.Command("echo", "child").CombinedOutput()
	fmt.Println(total, string(output), err)
	os.Exit(3)
}
