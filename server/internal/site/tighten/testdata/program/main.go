// This program leaves and enters functions in every way that Go's calling convention has, and prints what it finds.
package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"syscall/js"
	"time"
)

type tree struct {
	Left, Right *tree
	Value       int
}

func (t *tree) add(value int) *tree {
	switch {
	case t == nil:
		return &tree{Value: value}
	case value < t.Value:
		t.Left = t.Left.add(value)
	default:
		t.Right = t.Right.add(value)
	}
	return t
}

func (t *tree) Sum() int { return deep(900, func() int { return t.Value + t.Left.Value }) }

// deep outgrows its stack many times, and is collected and switched away from on the way down.
func deep(levels int, atBottom func() int) int {
	var frame [40]int
	frame[levels%len(frame)] = levels
	if levels == 0 {
		return atBottom()
	}
	if levels%200 == 0 {
		runtime.GC()
	}
	return deep(levels-1, atBottom) + slices.Max(frame[:])
}

func report(fail func()) {
	defer func() {
		_, _, line, _ := runtime.Caller(3)
		fmt.Println("recovered:", recover(), "on line", line)
	}()
	fail()
}

// held recovers with pointers in its frame, while the collector runs and the stack moves under it.
func held(root, none *tree) (sum int) {
	kept := &tree{Value: root.Value, Left: &tree{Value: 7}}
	for range 2 { // In a loop the deferred calls are linked, and elsewhere they are compiled in place.
		defer func() { sum += deep(900, func() int { return kept.Left.Value }) }()
	}
	defer func() {
		runtime.GC()
		sum = deep(900, func() int { return kept.Value })
		fmt.Println("recovered:", recover())
	}()
	return none.Value
}

// late is small enough to be inlined into its wrapper, and its recover is one call too deep to stop a panic.
type late struct{}

func (late) stop() { recoverHere() }

func recoverHere() { fmt.Println("too deep:", recover()) }

func stopLate(stopper interface{ stop() }) {
	defer stopper.stop()
	panic("goes on")
}

func main() {
	random := rand.New(rand.NewPCG(1, 2))
	values := make(chan int)
	go func() {
		defer close(values)
		for i := range 300 {
			if values <- random.IntN(1000) - 500; i%100 == 0 {
				time.Sleep(time.Millisecond)
			}
		}
	}()
	var root *tree
	for value := range values {
		root = root.add(value)
	}
	text, err := json.Marshal(root)
	fmt.Println(string(text), err, regexp.MustCompile(`-4\d+`).FindAllString(string(text), -1))

	var none *tree
	report(func() { fmt.Println(none.Value) })
	report(func() { fmt.Println(text[len(text)]) })
	report(func() { fmt.Println(1 / (root.Value - root.Value*len(text)/len(text))) })

	fmt.Println(held(root, none))
	report(func() { stopLate(&late{}) })
	func() {
		defer func() { fmt.Println(recover()) }()
		fmt.Println(reflect.ValueOf(root).MethodByName("Sum").Interface().(func() int)())
		var missing *late
		interface{ stop() }(missing).stop()
	}()

	// The stack moves under a call to JavaScript that calls back.
	callback := js.FuncOf(func(js.Value, []js.Value) any { return deep(800, func() int { return 1 }) })
	fmt.Println(deep(10, func() int { return callback.Invoke().Int() }))
}
