package pbs

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// ReadPath adds a file, which may be gzipped, or the daily files of a folder.
func (l *AccountingLog) ReadPath(path string) error {
	files, err := logFiles(path)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := l.readFile(file); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

// logFiles is path itself or, for a folder, its files that are named for a day.
func logFiles(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if _, err := time.Parse("20060102", strings.TrimSuffix(entry.Name(), ".gz")); err == nil {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no file that is named for a day, like 20270303\n  PBS keeps its accounting logs in server_priv/accounting", path)
	}
	return files, err
}

func (l *AccountingLog) readFile(file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	var in io.Reader = f
	if strings.HasSuffix(file, ".gz") {
		if in, err = gzip.NewReader(f); err != nil {
			return err
		}
	}
	return l.Read(in)
}
