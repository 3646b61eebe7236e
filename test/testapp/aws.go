package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// These commands use the AWS SDK as an application does: with its defaults, and nothing about Slipway.

func whoami([]string) error {
	defaults, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		return err
	}
	identity, err := sts.NewFromConfig(defaults).GetCallerIdentity(context.Background(), nil)
	if err == nil {
		fmt.Println(*identity.Arn)
	}
	return err
}

func assume(args []string) error {
	defaults, err := config.LoadDefaultConfig(context.Background())
	if err == nil {
		_, err = sts.NewFromConfig(defaults).AssumeRole(context.Background(), &sts.AssumeRoleInput{RoleArn: &args[0], RoleSessionName: new("testapp")})
	}
	return err
}

func object(args []string) error {
	defaults, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		return err
	}
	out, err := s3.NewFromConfig(defaults).GetObject(context.Background(), &s3.GetObjectInput{Bucket: &args[0], Key: &args[1]})
	if err == nil {
		_, err = io.Copy(os.Stdout, out.Body)
	}
	return err
}

func instance([]string) error {
	document, err := imds.New(imds.Options{}).GetInstanceIdentityDocument(context.Background(), nil)
	if err == nil {
		fmt.Println(document.AvailabilityZone + "/" + document.InstanceID)
	}
	return err
}
