package triage

import (
	"bytes"
	"cmp"
	"math"
	"slices"
)

const (
	// longestMessage bounds the message that is sought.
	longestMessage = 200
	// strayCost is the log-probability of a character that no writer was due to write.
	strayCost = -9.0
	// letterCost is that of each character of a message which is not a known one.
	letterCost = -3.0
	// effort bounds the characters replayed while a guess is improved.
	effort = 40_000_000
	// farthestMove is how far one step of improvement carries a character.
	farthestMove = 4
)

// unshuffle finds the message of which stream is several interleaved copies,
// some perhaps cut short. It guesses from the counts and order of the
// characters, and from known messages; it then improves each guess, and keeps
// the one under which the stream is likeliest. No writers means that nothing fits.
func unshuffle(stream []byte, known []string) (message string, writers int) {
	best := fit{score: math.Inf(-1)}
	consider := func(f fit) {
		if f.score > best.score {
			best = f
		}
	}
	starts := bytes.Count(stream, stream[:1])
	// The first character may recur in the message, which divides its count.
	for recurrences := 1; recurrences <= min(starts, 4); recurrences++ {
		n := (starts + recurrences - 1) / recurrences
		consider(replay(stream, byCounts(stream, n), n, known))
		consider(replay(stream, byLeader(stream, n), n, known))
		for _, text := range known {
			consider(replay(stream, []byte(text), n, known))
		}
	}
	best = improve(stream, best, known)
	if best.strays*4 > len(stream) {
		return "", 0
	}
	return string(best.message), best.writers
}

// byCounts suits writers that keep pace with each other. With n of them, each
// n occurrences of a character are one place in the message.
func byCounts(stream []byte, n int) []byte {
	type place struct {
		char byte
		time float64
	}
	var times [256][]int
	for t, c := range stream {
		times[c] = append(times[c], t)
	}
	var places []place
	for c, all := range times {
		for group := range slices.Chunk(all, n) {
			// A place that few writers reached lies late.
			sum := (n - len(group)) * len(stream)
			for _, t := range group {
				sum += t
			}
			places = append(places, place{byte(c), float64(sum)})
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.time, b.time) })
	var message []byte
	for _, p := range places[:min(len(places), longestMessage)] {
		message = append(message, p.char)
	}
	return message
}

// byLeader suits writers that overlap little. A character that no writer is
// due to write must come from the one who is ahead.
func byLeader(stream []byte, n int) []byte {
	var message []byte
	due := []int{n}
	for _, c := range stream {
		at := len(message) - 1
		for at >= 0 && (message[at] != c || due[at] == 0) {
			at--
		}
		if at < 0 {
			if at = len(message); at == longestMessage {
				continue
			}
			message, due = append(message, c), append(due, 0)
		}
		due[at] = max(0, due[at]-1)
		due[at+1]++
	}
	return message
}

type fit struct {
	message         []byte
	writers, strays int
	score           float64
}

// replay scores a guess. It tracks how many writers are due at each place, and
// shares a character among the places that could have produced it.
func replay(stream, message []byte, writers int, known []string) fit {
	var places [256][]int
	for at, c := range slices.Backward(message) {
		places[c] = append(places[c], at)
	}
	due := make([]float64, len(message)+1)
	due[0] = float64(writers)
	f := fit{message: message, writers: writers, score: letterCost * float64(novelLength(message, known))}
	for _, c := range stream {
		ready := 0.0
		for _, at := range places[c] {
			ready += due[at]
		}
		if ready < 0.01 {
			f.strays++
			f.score += strayCost
			continue
		}
		f.score += math.Log(ready / float64(writers))
		share := min(1, 1/ready)
		for _, at := range places[c] {
			moved := due[at] * share
			due[at] -= moved
			due[at+1] += moved
		}
	}
	return f
}

func novelLength(message []byte, known []string) int {
	for _, text := range known {
		if bytes.HasPrefix(message, []byte(text)) {
			return len(message) - len(text)
		}
	}
	return len(message)
}

// improve moves, drops and doubles single characters for as long as that helps.
func improve(stream []byte, best fit, known []string) fit {
	budget := effort / len(stream)
	for improved := true; improved; {
		improved = false
		for at := 0; at < len(best.message); at++ {
			for _, guess := range neighbours(best.message, at) {
				if budget--; budget < 0 {
					return best
				}
				if f := replay(stream, guess, best.writers, known); f.score > best.score+1e-6 {
					best, improved = f, true
				}
			}
		}
	}
	return best
}

func neighbours(message []byte, at int) [][]byte {
	without := slices.Delete(slices.Clone(message), at, at+1)
	guesses := [][]byte{without}
	for to := max(0, at-farthestMove); to <= min(len(without), at+farthestMove); to++ {
		if to != at {
			guesses = append(guesses, slices.Insert(slices.Clone(without), to, message[at]))
		}
	}
	if len(message) < longestMessage {
		guesses = append(guesses, slices.Insert(slices.Clone(message), at, message[at]))
	}
	return guesses
}
