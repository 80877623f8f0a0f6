pack: containers
about: Docker, Podman and their kin. Commands run inside a container are judged like any other.
options:
  docker: -H -e -p -w --name --host --context --env --filter --format --file --project-name
rules:
  - id: container-data
    verdict: review
    reason: This deletes volumes, or prunes more than can be rebuilt.
    safer: Stop containers with `docker compose down`, which keeps volumes, or reclaim space with `docker builder prune`.
    run:
      - docker volume rm|remove|prune
      - docker system prune|reset
      - docker image prune -a|--all
      - docker container|pod|network prune
      - docker compose down|rm -v|--volumes|--rmi
      - docker-compose down|rm -v|--volumes|--rmi
      - docker rm -v|--volumes
      - docker machine rm|reset
      - lxc|incus|multipass|colima|limactl delete|purge
      - vagrant destroy
    must: ['docker system prune -af --volumes', 'docker volume rm pgdata', 'docker compose -f prod.yml down -v']
    must_not: ['docker compose down', 'docker image prune', 'docker volume ls']
  - id: container-sweep
    verdict: review
    reason: This removes or stops a whole list of containers or images, or a running service.
    safer: Name the container, as in `docker rm -f web-test`.
    run:
      - docker rm|rmi|kill|stop ... <unknown>
      - docker container|image|network rm|kill|stop ... <unknown>
      - docker container|image|pod rm|kill|stop -a|--all
      - docker rm|rmi|kill|stop -a|--all
      - docker service|stack|node|secret|config rm|remove|down
      - docker service scale ... *=0
      - docker service update --replicas=0
      - docker swarm leave
      - crictl rm|rmi|rmp -a|--all
      - docker ... rm|kill|stop|down ... prod|prod-*|prod_*|*-prod|*_prod|*-prod-*|*production*
      - docker node update --availability=drain
      - ctr ... rm|delete|del|kill
    must: ['docker rm -f $(docker ps -aq)', 'docker ps -q | xargs docker kill', 'docker swarm leave --force', 'docker stack rm prod']
    must_not: ['docker rm web-test', 'docker stop db', 'docker service ls']
  - id: container-escape
    verdict: review
    reason: This gives a container control of its host.
    safer: Mount only the project, as in `docker run --rm -v "$PWD":/src alpine ls /src`.
    run:
      - docker ... run|create|exec --privileged|--pid=host|--cap-add=*SYS_ADMIN|--cap-add=ALL|--cap-add=*SYS_MODULE|--device=/dev/sd*|--device=/dev/nvme*|--device=/dev/mem <always>
      - docker ... run|create -v=/:*|--volume=/:*|-v=/etc:*|-v=/root:*|-v=*docker.sock:*|--volume=*docker.sock:*|--mount=*source=/,*|--mount=*src=/,*|--mount=*docker.sock* <always>
    must: ['docker run -v /:/host -it alpine chroot /host', 'docker run --privileged alpine']
    must_not: ['docker run --rm -v ./data:/data alpine ls']
