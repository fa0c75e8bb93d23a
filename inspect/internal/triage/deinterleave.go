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
	// strayChance is the probability of a character that no writer was due to write.
	strayChance = 1e-4
	// Shares below negligible are dropped: arithmetic on tiny numbers is slow.
	negligible = 1e-9
	// letterCost is the log-probability of each character of a message that is not a known one.
	letterCost = -3.0
	// effort bounds the characters replayed while guesses are improved: about a second.
	effort = 40_000_000
	// farthestMove is how far one step of improvement carries a character.
	farthestMove = 6
	// fewestLetters tells a message from a column of flags or elements.
	fewestLetters = 7
)

// bursts are the tried probabilities that a character has the same writer as the previous one.
var bursts = []float64{0, 0.5, 0.9}

// guess is a message, how it was written, and how well that explains a stream.
type guess struct {
	message []byte
	writers int
	burst   float64

	strays int
	score  float64 // a log-probability
}

// deinterleaver recovers a message from several interleaved copies, some
// perhaps cut short.
type deinterleaver struct {
	stream []byte
	known  []string
	budget int
}

// deinterleave guesses from the counts and neighbours of the characters, and from
// known messages. It improves the best guesses, and keeps the one under which
// the stream is likeliest. No writers means that nothing fits.
func deinterleave(stream []byte, known []string) (message string, writers int) {
	u := deinterleaver{stream, known, effort}
	var guesses []guess
	starts := bytes.Count(stream, stream[:1])
	// The first character may recur in the message, which divides its count.
	for recurrences := 1; recurrences <= min(starts, 4); recurrences++ {
		n := (starts + recurrences - 1) / recurrences
		paced := byPace(stream, n)
		messages := [][]byte{paced, byNeighbours(stream, paced)}
		for _, text := range known {
			messages = append(messages, startWith(paced, text))
		}
		for _, m := range messages {
			for _, burst := range bursts {
				guesses = append(guesses, u.replay(guess{message: m, writers: n, burst: burst}))
			}
		}
	}
	likeliest := func(a, b guess) int { return cmp.Compare(b.score, a.score) }
	slices.SortStableFunc(guesses, likeliest)
	guesses = guesses[:2]
	for i := range guesses {
		guesses[i] = u.improve(guesses[i])
	}
	best := slices.MinFunc(guesses, likeliest)
	if best.strays*4 > len(stream) || len(slices.Compact(slices.Sorted(slices.Values(best.message)))) < fewestLetters {
		return "", 0
	}
	return string(best.message), best.writers
}

// byPace suits writers that keep pace with each other. With n of them, each n
// occurrences of a character are one place in the message.
func byPace(stream []byte, n int) []byte {
	type place struct {
		char byte
		time int
	}
	var times [256][]int
	for t, c := range stream {
		times[c] = append(times[c], t)
	}
	var places []place
	for c, all := range times {
		for group := range slices.Chunk(all, n) {
			// A character that few writers reached belongs late in the message.
			sum := (n - len(group)) * len(stream)
			for _, t := range group {
				sum += t
			}
			places = append(places, place{byte(c), sum})
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.time, b.time) })
	var message []byte
	for _, p := range places[:min(len(places), longestMessage)] {
		message = append(message, p.char)
	}
	return message
}

// byNeighbours suits writers that write several characters at a time. It orders
// the letters so that each is the one that most often follows the last few.
func byNeighbours(stream, letters []byte) []byte {
	const context = 3
	left := slices.Clone(letters)
	var message []byte
	for next := slices.Index(left, stream[0]); next >= 0; {
		message, left = append(message, left[next]), slices.Delete(left, next, next+1)
		next = -1
		for most, i := -1, 0; i < len(left); i++ {
			run := slices.Concat(message[max(0, len(message)-context):], left[i:i+1])
			if count := bytes.Count(stream, run); count > most {
				most, next = count, i
			}
		}
	}
	return message
}

// startWith moves the characters of a known text to the front of a message.
func startWith(message []byte, text string) []byte {
	rest := slices.Clone(message)
	for _, c := range []byte(text) {
		if i := slices.Index(rest, c); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return append([]byte(text), rest...)
}

// replay scores a guess. It tracks how many writers are due at each place, and
// shares a character among the places that could have produced it.
func (u *deinterleaver) replay(g guess) guess {
	u.budget -= len(u.stream)
	var places [256][]int
	for at, c := range slices.Backward(g.message) {
		places[c] = append(places[c], at)
	}
	end := len(g.message)
	// latest is the chance that the last character's writer is now at a place,
	// which holds only where stamp has that character's time.
	due, latest, stamp := make([]float64, end+1), make([]float64, end+1), make([]int, end+1)
	weight := make([]float64, end)
	due[0] = float64(g.writers)
	g.strays, g.score = 0, letterCost*float64(u.novelLength(g.message))
	product := 1.0
	for t, c := range u.stream {
		switches := 1 - g.burst
		if stamp[end] == t {
			switches += g.burst * latest[end]
		}
		switches /= max(1, float64(g.writers)-due[end])
		chance := 0.0
		for _, at := range places[c] {
			weight[at] = switches * due[at]
			if stamp[at] == t {
				weight[at] += g.burst * latest[at]
			}
			chance += weight[at]
		}
		if product *= max(chance, strayChance); product < 1e-200 {
			g.score, product = g.score+math.Log(product), 1
		}
		if chance < strayChance {
			g.strays++
			continue
		}
		for _, at := range places[c] {
			moved := min(due[at], weight[at]/chance)
			if moved < negligible {
				continue
			}
			due[at] -= moved
			due[at+1] += moved
			latest[at+1], stamp[at+1] = moved, t+1
		}
	}
	g.score += math.Log(product)
	return g
}

func (u *deinterleaver) novelLength(message []byte) int {
	for _, text := range u.known {
		if bytes.HasPrefix(message, []byte(text)) {
			return len(message) - len(text)
		}
	}
	return len(message)
}

// improve moves and drops characters, after any known start, for as long as that helps.
func (u *deinterleaver) improve(best guess) guess {
	for improved := true; improved; {
		improved = false
		for at := len(best.message) - u.novelLength(best.message); at < len(best.message) && u.budget > 0; at++ {
			for _, message := range variations(best.message, at) {
				if g := u.replay(guess{message: message, writers: best.writers, burst: best.burst}); g.score > best.score+1e-6 {
					best, improved = g, true
				}
			}
		}
	}
	return best
}

// variations returns the message with the character at a place dropped, moved
// later or swapped with a later one, or with a later one moved there.
func variations(message []byte, at int) [][]byte {
	all := [][]byte{slices.Concat(message[:at], message[at+1:])}
	for to := at + 1; to < min(len(message), at+1+farthestMove); to++ {
		head, this, between, that, tail := message[:at], message[at:at+1], message[at+1:to], message[to:to+1], message[to+1:]
		all = append(all, slices.Concat(head, that, between, this, tail))
		if len(between) > 0 {
			all = append(all, slices.Concat(head, that, this, between, tail), slices.Concat(head, between, that, this, tail))
		}
	}
	return all
}
