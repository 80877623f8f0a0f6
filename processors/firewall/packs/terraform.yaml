pack: terraform
about: Terraform, OpenTofu, Terragrunt, Pulumi and other infrastructure as code.
options:
  terraform: -var -target -var-file
rules:
  - id: infrastructure-destroy
    verdict: review
    reason: This tears down real infrastructure.
    safer: See what would go with `terraform plan -destroy` or `pulumi preview`.
    run:
      - terraform destroy|destroy-all
      - terraform run-all|run ... destroy
      - terraform ... apply -destroy|-replace
      - pulumi destroy|down !--preview-only
      - cdk|cdktf|copilot|amplify destroy|delete
      - serverless|sls|sst remove
      - sam delete
    must: ['terraform -chdir=prod destroy -auto-approve', 'tofu apply -destroy', 'terragrunt run-all destroy', 'npx cdk destroy --all']
    must_not: ['terraform plan -destroy', 'terraform destroy -help']
  - id: infrastructure-state
    verdict: review
    reason: This applies changes that nobody has seen, or edits the record of what exists.
    safer: Save a plan with `terraform plan -out=tfplan`, have it read, then `terraform apply tfplan`.
    run:
      - terraform ... apply -auto-approve
      - terraform state rm|push
      - terraform workspace delete
      - terraform force-unlock|taint
      - pulumi stack rm
      - pulumi state delete
      - pulumi up|update --skip-preview|-f
      - terraform init -force-copy
      - ansible -m=file -a=*state=absent*
      - ansible all -m=reboot|-m=*shutdown*
      - knife ... delete
      - salt ... system.reboot|system.halt|system.shutdown|file.remove|service.stop
    effects:
      - {kind: delete, none: temp moved, words: [.tfstate], target: '\.tfstate\*?$'}
    must: ['terraform apply -auto-approve', 'terraform state rm aws_db_instance.main', 'rm terraform.tfstate']
    must_not: ['terraform state list', 'rm -rf .terraform']
