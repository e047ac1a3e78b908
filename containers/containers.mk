# Targets that need more than Python, so they stay out of `make test`. See docs/deployment.md.

ENGINE ?= docker

.PHONY: images check-containers check-deploy

images:
	@test -n "$(REGISTRY)" -a -n "$(TAG)" -a "$(TAG)" != latest || (echo "Set REGISTRY, and a TAG that is not latest"; exit 2)
	$(ENGINE) build $(BUILD_OPTIONS) -f containers/pipeline.Dockerfile -t $(REGISTRY)/towerline-pipeline:$(TAG) .
	$(ENGINE) build $(BUILD_OPTIONS) -f containers/serving.Dockerfile -t $(REGISTRY)/towerline-serving:$(TAG) .

check-containers: setup
	$(BIN)/python containers/check $(if $(IMAGES),--images $(IMAGES))

check-deploy: setup
	tofu -chdir=deploy/terraform fmt -check
	tofu -chdir=deploy/terraform init -backend=false
	tofu -chdir=deploy/terraform validate
	tofu -chdir=deploy/terraform test
	mkdir -p build
	kustomize build deploy/kubernetes --output build/kubernetes.yaml
	$(BIN)/kubernetes-validate --strict build/kubernetes.yaml
