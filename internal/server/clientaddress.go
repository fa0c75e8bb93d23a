package server

import "perch/internal/server/config"

// ClientAddress is the PERCH_URL at which a user on this host can sign in without
// a token: the server's URL or, without munge, its socket.
func ClientAddress(settings config.Config) (string, error) {
	own, err := URL(settings)
	if err != nil {
		return "", err
	}
	if !settings.SignIn.Munge && settings.Socket != "" {
		return "unix://" + settings.Socket, nil
	}
	return own.String(), nil
}
