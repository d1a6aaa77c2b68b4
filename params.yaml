# Every setting of `dvc repro`. A profile is a whole set of sizes; copy one to make your own.
profile: laptop
videos: notebooks/videos # real videos, which 01_data_prep readies for fast, exact sampling

laptop:
  seed: 0
  data: # videos of the shapes world in each split; every three have eight queries
    train: 1800
    val: 30
    test: 60
  view: # what the model sees; sides are in pixels, and are multiples of 28
    frames: 6 # scanned
    scan_side: 84
    keyframe_side: 112
  base:
    model: nano # or a hub name or a folder, which skips pretraining
    nano:
      width: 128 # a multiple of 32
      layers: 4
      vision_width: 96
      vision_layers: 3
      vision_steps: 2500
      language_steps: 2500
      scenes: 8 # new scenes in each step
      learning_rate: 3.0e-3
  cot:
    teacher: templates # or a VLM: a hub name, a folder, or a URL[#MODEL]
    expressions: null # only the first so many; null is all
  sft:
    steps: 1000
    batch_size: 16
    accumulation: 1 # batches in a step
    learning_rate: 1.0e-3
    optimizer: muon # or adamw
    lora_rank: 0 # 0 trains all but the vision encoder
  grpo:
    steps: 120
    batch_size: 8 # prompts
    accumulation: 1
    learning_rate: 5.0e-5
    optimizer: muon
    lora_rank: 0
    rollouts: 8 # for each prompt
    temperature: 1.0
    kl: 0.02 # the weight of the KL divergence from the SFT model
    hungarian: true # false holds the nth target written to the nth from the left
    masks: null # null matches boxes; a tracker, as under eval, matches its keyframe masks
    checks: 3 # on the validation split, besides the one at the start; 0 for none
  eval:
    tracker:
      model: facebook/sam2.1-hiera-tiny
      quality: draft
    max_rounds: 3 # λ
  ablations:
    seeds: 3 # SFT and GRPO are trained this many times in all
    control_steps: 630 # more SFT, in place of GRPO; set it to take as long
    max_rounds: [0, 1, 2, 3, 4, 6] # the sweep of λ
    workers: 2 # processes; use 1 on a GPU

smoke: # every stage runs, and nothing is learnt
  seed: 0
  data: {train: 6, val: 1, test: 3}
  view: {frames: 4, scan_side: 56, keyframe_side: 84}
  base:
    model: nano
    nano:
      width: 32
      layers: 2
      vision_width: 32
      vision_layers: 1
      vision_steps: 10
      language_steps: 150
      scenes: 2
      learning_rate: 1.0e-2
  cot: {teacher: templates, expressions: null}
  sft:
    steps: 20
    batch_size: 4
    accumulation: 1
    learning_rate: 3.0e-3
    optimizer: muon
    lora_rank: 0
  grpo:
    steps: 2
    batch_size: 2
    accumulation: 1
    learning_rate: 1.0e-4
    optimizer: adamw
    lora_rank: 4
    rollouts: 4
    temperature: 1.0
    kl: 0.02
    hungarian: true
    masks: null
    checks: 1
  eval:
    tracker: {model: facebook/sam2.1-hiera-tiny, quality: draft}
    max_rounds: 2
  ablations: {seeds: 2, control_steps: 2, max_rounds: [0, 2], workers: 2}

# Real weights on real video, in under an hour on a CPU: a rehearsal for `paper`, and no more.
smol:
  seed: 0
  data: # a split may list datasets in place of a count; docs/benchmarks.md has their layouts
    train: [{dataset: ref-davis, root: data/DAVIS, split: train, limit: 10}]
    val: [{dataset: ref-davis, root: data/DAVIS, split: train, limit: 1}] # DAVIS has no third split
    test: [{dataset: ref-davis, root: data/DAVIS, split: val, limit: 2}]
  view: {frames: 3, scan_side: 224, keyframe_side: 448, max_new_tokens: 128}
  base: {model: HuggingFaceTB/SmolVLM2-256M-Video-Instruct}
  cot: {teacher: masks, expressions: null}
  sft:
    steps: 60
    batch_size: 1
    accumulation: 2
    learning_rate: 2.0e-3
    optimizer: adamw
    lora_rank: 16
  grpo:
    steps: 6
    batch_size: 1
    accumulation: 1
    learning_rate: 1.0e-4
    optimizer: adamw
    lora_rank: 16
    rollouts: 4
    temperature: 1.0
    kl: 0.02
    hungarian: true
    masks: null
    checks: 0
  eval:
    tracker: {model: facebook/sam2.1-hiera-tiny, quality: fast}
    max_rounds: 2
  ablations: {seeds: 1, control_steps: 30, max_rounds: [0, 2], workers: 1}

paper: # RCoT-Seg's models and benchmarks. The paper gives none of the other settings.
  seed: 0
  data:
    train: # the teacher is asked about 5 questions of each expression; the paper has 28,000 samples
      - {dataset: revos, root: data/ReVOS, split: train, limit: 3000, weight: 2} # of the steps
      - {dataset: mevis, root: data/mevis, split: train, limit: 1500, weight: 1}
      - {dataset: ref-youtube-vos, root: data/ref-youtube-vos, split: train, limit: 1500, weight: 1}
    val:
      - {dataset: mevis, root: data/mevis, split: valid_u, limit: 96}
    test:
      - {dataset: revos, root: data/ReVOS, split: valid}
      - {dataset: reasonvos, root: data/ReasonVOS, split: test}
      - {dataset: mevis, root: data/mevis, split: valid}
      - {dataset: ref-davis, root: data/DAVIS, split: val}
      - {dataset: ref-youtube-vos, root: data/ref-youtube-vos, split: valid}
  view: {frames: 16, scan_side: 448, keyframe_side: 840}
  base: {model: Qwen/Qwen2.5-VL-3B-Instruct}
  cot: {teacher: Qwen/Qwen2.5-VL-7B-Instruct, expressions: null}
  sft:
    steps: 900
    batch_size: 8 # over all the processes
    accumulation: 4
    learning_rate: 1.0e-5
    optimizer: adamw
    lora_rank: 0
  grpo:
    steps: 1000
    batch_size: 1
    accumulation: 8
    learning_rate: 1.0e-6
    optimizer: adamw
    lora_rank: 0
    rollouts: 8
    temperature: 1.0
    kl: 0.02
    hungarian: true
    masks: {model: "sam2:facebook/sam2.1-hiera-large", quality: exact}
    checks: 4
  eval:
    tracker: {model: "sam2:facebook/sam2.1-hiera-large", quality: exact}
    max_rounds: 3
  ablations:
    seeds: 1
    control_steps: 900
    max_rounds: [0, 1, 2, 3]
    workers: 1
    expressions: 400 # of the test sets that have masks, spread evenly; null is all
  compute: # optional; changing it reruns nothing
    processes: 8 # one for each GPU
    deepspeed: true # ZeRO stage 2; false is plain data parallelism
    checkpointing: true # recompute activations; null does so only on a GPU
    vllm: false # rollouts by vLLM, on the same GPUs
    gpu_gb: 40 # refuse to start with less on each GPU; 0 lets a CPU do
    disk_gb: 250 # or with less room for runs/
