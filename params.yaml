# Every setting of `dvc repro`. A profile is a whole set of sizes. Your own can name only what differs:
#
#   mine:
#     extends: laptop
#     grpo: {steps: 100}
profile: laptop
videos: notebooks/videos # real videos, which 01_data_prep readies for fast, exact sampling

laptop:
  seed: 0
  data: # videos of the shapes world in each split; every three have eight queries
    train: 3000
    val: 45
    test: 60
    hops: true # adds about as many queries again, of two and three hops
    subtle: true # adds two queries to each video, whose evidence the scan cannot show
  view: # what the model sees; sides are in pixels, and are multiples of 28
    frames: 6 # scanned
    scan_side: 84
    keyframe_side: 112
    # For other models than nano, also `max_new_tokens` and `prompts`: see docs/vlm.md.
  base:
    model: nano # or a hub name or a folder, which skips pretraining
    nano:
      width: 128 # a multiple of 32
      layers: 4
      vision_width: 96
      vision_layers: 3
      vision_steps: 2200
      language_steps: 3200
      scenes: 8 # new scenes in each step
      learning_rate: 3.0e-3
  cot:
    teacher: templates # or a VLM: a hub name, a folder, a URL[#MODEL], or {model: ..., batch: 8, ...}
    expressions: 400 # only the first so many, which leaves GRPO the other videos; null is all
    errors: 0.1 # the share of the templates' replies that are about the wrong thing
  sft:
    steps: 200
    batch_size: 16
    accumulation: 1 # batches in a step
    learning_rate: 2.0e-3
    optimizer: muon # or adamw
    lora_rank: 0 # 0 trains all but the vision encoder
  grpo:
    steps: 400
    batch_size: 16 # prompts
    accumulation: 1
    learning_rate: 2.0e-4
    optimizer: muon
    lora_rank: 0
    rollouts: 8 # for each prompt
    temperature: 1.0
    kl: 0.0 # the weight of the KL divergence from the SFT model
    hungarian: true # false holds the nth target written to the nth from the left
    masks: null # null matches boxes; a tracker, as under eval, matches its keyframe masks
    rejection: false # true imitates each group's best rollouts instead: rejection sampling
    trl: {loss_type: dapo} # any option of trl's GRPOConfig; dapo weighs all tokens alike
    checks: 5 # on the validation split, besides the one at the start; 0 for none
    # With `episodes`, as under ablations, a rollout is a whole run of the loop.
  eval:
    tracker:
      model: facebook/sam2.1-hiera-tiny
      quality: draft
    max_rounds: 5 # λ
    batch: 64 # expressions answered at once, in validation and the ablations
    # `policy: {temperature: 0.6, batch: 8}` would give the model such settings on the test sets.
  ablations:
    seeds: 3 # SFT and GRPO are trained this many times in all, for the recipes too
    control_steps: 900 # more SFT, in place of GRPO; set it to take as long
    rejection_rate: null # the learning rate of rejection sampling; null is GRPO's
    cold_starts: [{expressions: 100, steps: 60}, {expressions: 4000, steps: 800}] # others to try GRPO from
    max_rounds: [0, 2, 3, 5, 8] # the sweep of λ
    episodes: # GRPO on whole episodes, in place of `grpo`; set `steps` to take as long
      steps: 65
      batch_size: 12 # expressions
      accumulation: 1
      learning_rate: 2.0e-4
      optimizer: muon
      lora_rank: 0
      rollouts: 8
      temperature: 1.0
      kl: 0.0
      hungarian: true
      masks: null
      trl: {loss_type: dapo, scale_rewards: batch} # by group, a small cost would count as much as a large one
      episodes:
        rewards: {keyframe_iou: 1} # weights; also j_and_f, and the costs looks and image_tokens
        step_rewards: false # true adds the rewards for single replies
        failure: -1 # the whole reward of an episode that fails
        max_rounds: 3 # λ in training
        tracker: null # as under eval; j_and_f needs one
    look_costs: [0.02, 0.1, 0.3] # for each, the model of `grpo` goes on with those settings and that cost
    look_steps: 30
    scans: # for models with one look, which spend their image tokens on a larger scan
      - {frames: 12, scan_side: 84, keyframe_side: 112}
      - {frames: 6, scan_side: 112, keyframe_side: 112}
    workers: 2 # processes; use 1 on a GPU
  # The sections below are optional. A profile without one skips its stage.
  agent: # AgentRVOS, with the model that grpo trained
    anchors: 3
    expressions: 120 # of the test split, spread evenly; null is all
  qa: # what the three question-answering recipes share
    data: {train: 470, val: 30, test: 100} # drawn videos, with about four questions each
    taught: 300 # training videos that get traces, which leaves GRPO the others; null is all
    view: {frames: 6, scan_side: 84, keyframe_side: 84, max_new_tokens: 96}
    base: {model: nano, steps: 1500, scenes: 8, learning_rate: 3.0e-3} # nano goes on from `base`
    test_frames: null # null is as in training
    test_batch: 64 # questions answered at once
  videorft: # a role is templates, or a VLM; `base` is the one above
    describer: base
    reasoner: templates
    reviser: base
    sft: {steps: 128, batch_size: 16, accumulation: 1, learning_rate: 2.0e-3, optimizer: muon, lora_rank: 0}
    grpo: {steps: 48, batch_size: 16, accumulation: 1, learning_rate: 2.0e-4, optimizer: muon, lora_rank: 0,
           rollouts: 8, temperature: 1.0, kl: 0.0, trl: {loss_type: dapo}}
    semantic: {model: google/siglip-base-patch16-224, scale: 2.0, frames: 1} # w, and frames encoded
  video_thinker:
    captioned: 100 # training videos that are also given as captions alone; or a list of datasets
    writer: templates
    captioner: base
    verifier: templates
    retries: 3
    min_frames: 12
    sft: {steps: 128, batch_size: 16, accumulation: 1, learning_rate: 2.0e-3, optimizer: muon, lora_rank: 0}
    grpo: {steps: 48, batch_size: 16, accumulation: 1, learning_rate: 2.0e-4, optimizer: muon, lora_rank: 0,
           rollouts: 8, temperature: 1.0, kl: 0.0, trl: {loss_type: dapo}}
    frames: [2, 3, 12] # to test with, besides the usual number
  sdrl: # 64 steps of 128 rollouts are as many sequences as the others' SFT and GRPO together
    grpo: {steps: 64, batch_size: 16, accumulation: 1, learning_rate: 2.0e-4, optimizer: adamw, lora_rank: 0,
           rollouts: 8, temperature: 1.0, kl: 0.0}
    weights:
      cvk: self # or supervised, or "off"
      dvr: dynamic # or static, or "off"
      dvr_by: entropy # or kl
      cvk_strength: 0.5 # λ
      dvr_strength: 0.7 # λ'
      summary_scale: 1.0 # γ1
      think_scale: 1.0 # γ2
      bleu_share: 0.3 # of the supervised similarity; the rest is sentence-BERT's
      sbert: sentence-transformers/all-MiniLM-L6-v2
  transfer: # RCoT-Seg's GRPO again, with each of these as `grpo.semantic` or `grpo.weights`
    steps: 30
    expressions: 120 # as for `agent`; null is as for `ablations`
    semantic: {model: google/siglip-base-patch16-224, scale: 2.0, frames: 1}
    weights: {cvk: self, dvr: dynamic}
  tracks: # the planner of the `tracks` policy; every sample and prompt is a new generated query
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    sft: {steps: 1200, batch_size: 16, accumulation: 1, learning_rate: 2.0e-3, optimizer: adamw, lora_rank: 8,
          trl: {train_sampling_strategy: group_by_length}}
    grpo: {steps: 120, batch_size: 4, accumulation: 1, learning_rate: 3.0e-4, optimizer: adamw, lora_rank: 8,
           rollouts: 8, temperature: 1.2, kl: 0.0, checks: 4, trl: {loss_type: dapo}}
    familiar: 0.3 # the share of GRPO's queries that are in SFT's wording
    val: 64 # queries in GRPO's wording
    test: 160 # queries in each of the three wordings
  cues: # the weights of the `tracks` policy, from composite videos
    catalogue: skimage # debian has 128 objects, and needs the packages in docs/training.md
    train: 40 # videos
    test: 10
    scripts: 20000 # that the model of motion learns from; they need no pictures
    epochs: 8
    looks: 2 # that each query gets, the first among them
    quality: balanced

lesson: # what a notebook runs by default: a few minutes' work, which is too little to show a result
  extends: laptop
  # Later notebooks start from these committed models. Any other input that one lacks is made first.
  stand_ins:
    base: reports/checkpoints/base
    sft: reports/checkpoints/sft
    grpo: reports/checkpoints/final
    qa_base: reports/checkpoints/qa_base
  data: {train: 40, val: 6, test: 4}
  base: {nano: {vision_steps: 60, language_steps: 40}}
  cot: {expressions: 60}
  sft: {steps: 20}
  grpo: {steps: 6, batch_size: 8, checks: 2}
  ablations: {seeds: 1, control_steps: 10, cold_starts: [{expressions: 20, steps: 10}], max_rounds: [0, 3],
              workers: 1, expressions: 8, episodes: {steps: 2, batch_size: 4}, look_costs: [0.1], look_steps: 2,
              scans: [{frames: 12, scan_side: 84, keyframe_side: 112}]}
  agent: {expressions: 6}
  qa: {data: {train: 8, val: 3, test: 4}, taught: 6, base: {steps: 8}}
  videorft: {sft: {steps: 48}, grpo: {steps: 2, batch_size: 4}}
  video_thinker: {captioned: 4, sft: {steps: 48}, grpo: {steps: 2, batch_size: 4}, frames: [2]}
  sdrl: {grpo: {steps: 2, batch_size: 2}}
  transfer: {steps: 2, expressions: 6}
  tracks: {sft: {steps: 16, batch_size: 8}, grpo: {steps: 2, batch_size: 2, rollouts: 4, checks: 1}, val: 4, test: 4}
  cues: {test: 1, train: 3, scripts: 300, epochs: 2, quality: fast}

smoke: # every stage runs, and nothing is learnt
  seed: 0
  data: {train: 6, val: 1, test: 3, hops: true, subtle: true}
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
  cot: {teacher: templates, expressions: 12, errors: 0.1}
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
    batch: 8
  ablations:
    seeds: 2
    control_steps: 2
    max_rounds: [0, 2]
    workers: 1
    cold_starts: [{expressions: 4, steps: 2}]
    episodes: {steps: 1, batch_size: 1, accumulation: 1, learning_rate: 1.0e-4, optimizer: adamw, lora_rank: 0,
               rollouts: 2, temperature: 1.0, kl: 0.0, hungarian: true, masks: null,
               episodes: {rewards: {keyframe_iou: 1}, max_rounds: 2}}
    look_costs: [0.1]
    look_steps: 1
    scans: [{frames: 6, scan_side: 56, keyframe_side: 84}]
  agent: {anchors: 2, expressions: 3}
  qa:
    data: {train: 3, val: 1, test: 2}
    view: {frames: 3, scan_side: 56, keyframe_side: 56, max_new_tokens: 64}
    base: {model: nano, steps: 150, scenes: 2, learning_rate: 1.0e-2}
    taught: 2
    test_batch: 8
  videorft:
    describer: templates
    reasoner: templates
    reviser: templates
    sft: {steps: 10, batch_size: 4, accumulation: 1, learning_rate: 3.0e-3, optimizer: muon, lora_rank: 0}
    grpo: {steps: 1, batch_size: 1, accumulation: 1, learning_rate: 1.0e-4, optimizer: adamw, lora_rank: 0,
           rollouts: 2, temperature: 1.0, kl: 0.02}
    semantic: {model: google/siglip-base-patch16-224, frames: 1}
  video_thinker:
    captioned: 2
    writer: templates
    captioner: templates
    verifier: templates
    retries: 1
    min_frames: 12
    sft: {steps: 10, batch_size: 4, accumulation: 1, learning_rate: 3.0e-3, optimizer: muon, lora_rank: 0}
    grpo: {steps: 1, batch_size: 1, accumulation: 1, learning_rate: 1.0e-4, optimizer: adamw, lora_rank: 0,
           rollouts: 2, temperature: 1.0, kl: 0.02}
    frames: [2]
  sdrl:
    grpo: {steps: 1, batch_size: 1, accumulation: 1, learning_rate: 1.0e-4, optimizer: adamw, lora_rank: 0,
           rollouts: 2, temperature: 1.0, kl: 0.02}
    weights: {cvk: self, dvr: dynamic}
  transfer:
    steps: 1
    semantic: {model: google/siglip-base-patch16-224, frames: 1}
    weights: {cvk: self, dvr: dynamic}
  tracks:
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    sft: {steps: 1, batch_size: 2, accumulation: 1, learning_rate: 1.0e-3, optimizer: adamw, lora_rank: 2}
    grpo: {steps: 1, batch_size: 1, accumulation: 1, learning_rate: 1.0e-4, optimizer: adamw, lora_rank: 2,
           rollouts: 2, temperature: 1.0, kl: 0.0}
    familiar: 0.0
    val: 1
    test: 1
  cues: {catalogue: skimage, train: 1, test: 1, scripts: 10, epochs: 1, looks: 1, quality: draft}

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

paper: # RCoT-Seg's models and benchmarks. The other settings are rcot's own.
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
  cot: {teacher: {model: Qwen/Qwen2.5-VL-7B-Instruct, batch: 4}, expressions: null}
  sft:
    steps: 900
    batch_size: 8 # over all the processes
    accumulation: 4
    learning_rate: 1.0e-5
    optimizer: adamw
    lora_rank: 0
  grpo:
    steps: 1000
    batch_size: 8 # a whole group on each GPU, so that its prompt is read once
    accumulation: 1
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
  agent: {anchors: 3, expressions: 400}
  qa: # the papers state the model, the frames, and the settings that are marked
    data:
      train: [{dataset: video-r1, root: data/Video-R1/Video-R1-260k.json, split: train, limit: 10000}]
      val: [{dataset: nextgqa, root: data/nextgqa, split: val, limit: 96}]
      test:
        - {dataset: mmvu, root: data/MMVU, split: val}
        - {dataset: tempcompass, root: data/TempCompass, split: val, limit: 1500}
        - {dataset: video-holmes, root: data/Video-Holmes, split: test}
        - {dataset: nextgqa, root: data/nextgqa, split: test, limit: 1000}
    view: {frames: 16, scan_side: 308, keyframe_side: 308, max_new_tokens: 768}
    base: {model: Qwen/Qwen2.5-VL-7B-Instruct}
    test_frames: 32
    test_batch: 4
  videorft: # the paper's three roles, as you serve them
    describer: {model: "http://localhost:8001/v1#gpt-4o-mini", batch: 16}
    reasoner: {model: "http://localhost:8002/v1#deepseek-ai/DeepSeek-R1", max_new_tokens: 16384, temperature: 0.6, batch: 16}
    reviser: {model: "http://localhost:8003/v1#Qwen/Qwen2.5-VL-32B-Instruct", batch: 16}
    sft: {steps: 600, batch_size: 8, accumulation: 2, learning_rate: 1.0e-6, optimizer: adamw, lora_rank: 0}
    grpo: {steps: 1000, batch_size: 8, accumulation: 1, learning_rate: 1.0e-6, optimizer: adamw, lora_rank: 0,
           rollouts: 8, temperature: 1.0, kl: 0.04}
    semantic: {model: google/siglip-so400m-patch14-384, scale: 2.0, frames: 16} # the paper's
  video_thinker:
    captioned:
      - {dataset: activitynet, root: data/ActivityNet, split: train, limit: 3000}
      - {dataset: youcook2, root: data/YouCook2, split: train}
    writer: {model: "http://localhost:8002/v1#deepseek-ai/DeepSeek-R1", max_new_tokens: 16384, temperature: 0.6, batch: 16}
    captioner: {model: "http://localhost:8003/v1#Qwen/Qwen2.5-VL-32B-Instruct", batch: 16}
    verifier: Qwen/Qwen2.5-VL-7B-Instruct
    retries: 3 # the paper's, as are the frames, and GRPO's steps and learning rate
    min_frames: 64
    sft: {steps: 600, batch_size: 8, accumulation: 2, learning_rate: 1.0e-5, optimizer: adamw, lora_rank: 0}
    grpo: {steps: 2500, batch_size: 8, accumulation: 1, learning_rate: 5.0e-6, optimizer: adamw, lora_rank: 0,
           rollouts: 8, temperature: 1.0, kl: 0.04}
    frames: [16, 64]
  sdrl: # the steps, the rollouts and the weights' defaults are the paper's
    grpo: {steps: 1000, batch_size: 8, accumulation: 1, learning_rate: 1.0e-6, optimizer: adamw, lora_rank: 0,
           rollouts: 8, temperature: 1.0, kl: 0.04}
    weights: {cvk: self, dvr: dynamic}
  transfer:
    steps: 1000
    semantic: {model: google/siglip-so400m-patch14-384}
    weights: {cvk: self, dvr: dynamic}
  compute: # optional; changing it trains nothing again
    processes: 8 # one for each GPU
    deepspeed: true # ZeRO stage 2; false is plain data parallelism
    checkpointing: true # recompute activations; null does so only on a GPU
    vllm: false # rollouts by vLLM; see docs/benchmarks.md
    gpu_gb: 70 # refuse to start with less on each GPU; 40 does for the 3B stages, and 0 lets a CPU do
    disk_gb: 700 # or with less room for runs/; 250 does for the 3B stages
