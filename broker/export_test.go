package broker

const (
	AnswerTime = answerTime
	TypingTime = typingTime
)

var CodesOf = codesOf
