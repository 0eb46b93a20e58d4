// Command stock is the yardstick of the benchmark: a grpc-go server with default options, which
// allows every Check with the same empty reply. Its one argument is the address to listen on.
package main

import (
	"context"
	"log"
	"net"
	"os"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
)

type constant struct {
	authv3.UnimplementedAuthorizationServer
	reply *authv3.CheckResponse
}

func (c constant) Check(context.Context, *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	return c.reply, nil
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: stock ADDRESS")
	}
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	authv3.RegisterAuthorizationServer(server, constant{reply: &authv3.CheckResponse{Status: &status.Status{}}})
	log.Fatal(server.Serve(listener))
}
