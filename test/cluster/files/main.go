// Command files serves the folder /files over HTTP. In a pod it is the test's chart repository.
package main

import (
	"log"
	"net/http"
)

func main() {
	log.Fatal(http.ListenAndServe(":8080", http.FileServer(http.Dir("/files"))))
}
